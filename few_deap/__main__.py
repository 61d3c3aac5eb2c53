"""Run the command as ``python -m few_deap``."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="few-deap")
