"""The ``few-deap`` command: a file in; a model, predictions or a report out."""

from .commands import main as main
