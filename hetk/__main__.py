from hetk_cli.cli.main import hetk

if __name__ == "__main__":
    hetk(prog_name="hetk")
