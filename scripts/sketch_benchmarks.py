"""Writes verigrad/data/sketches. Run it after adding a benchmark, or changing what a shingle is."""

from verigrad.data import sketches
from verigrad.data.catalog import BUILT_IN
from verigrad.data.overlap import HeldOut
from verigrad.data.sources import TaskSource, load_tasks
from verigrad.languages import load_language

for name in {source.benchmark for source in BUILT_IN.values() if source.benchmark}:
    tasks = load_tasks(TaskSource(source=name), load_language(BUILT_IN[name].languages[0]), "test")
    sketches.path_of(name).write_text(HeldOut(tasks).sketch(with_programs="tla" in BUILT_IN[name].languages))
