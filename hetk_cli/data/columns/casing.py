"""The few forms of letter case that count as one spelling, so that a lookup table can list them."""


def casings(text: str) -> set[str]:
    """The usual ways to write `text`: "new york", "NEW YORK", "New York" and "New york"."""
    return {text.lower(), text.upper(), text.title(), text.capitalize()}
