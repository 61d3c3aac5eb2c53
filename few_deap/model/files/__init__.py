"""Model files. docs/model-files.md describes the format, which every later release must open."""

from .atomic import write_atomically as write_atomically
