"""Commands that parse, call and print. Nothing heavy is imported until one runs."""
