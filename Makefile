PYTHON ?= python3
PYTHON39 ?= python3.9
VENV ?= .venv
VENV39 ?= .venv-py39
BIN := $(VENV)/bin

TORCH := torch==2.13.0
# The oldest that the library supports: Slicer 5.8's Python and packages.
OLDEST := torch==2.2.2 numpy==1.26.4 scipy==1.13.1 SimpleITK==2.3.1 pydicom==2.4.4 vtk==9.2.6
# Two test processes with one thread each are faster than one with two.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=1

.PHONY: demo test lint format bench test-py39

demo: $(VENV)/.installed
	rm -f demo/sample.nrrd
	$(BIN)/cochlearct sample -o demo/sample.nrrd
	$(BIN)/cochlearct analyze demo/sample.nrrd -o demo

test: $(VENV)/.installed-test
	QT_QPA_PLATFORM=offscreen $(ONE_THREAD) $(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src/cochlearct $(wildcard src/CochlearCTLib training HeadLocNet/*.py CochlearMAR/*.py)

format: $(VENV)/.installed-test
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

bench: $(VENV)/.installed-test
	$(BIN)/python -m training bench $(ARGS)

test-py39: $(VENV39)/.installed-oldest
	$(VENV39)/bin/python -m pytest Testing/cochlearct $(ARGS)

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(TORCH) --editable .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet $(TORCH) --editable ".[training,test,cluster]"
	touch $@

$(VENV39)/.installed-oldest: pyproject.toml
	test -x $(VENV39)/bin/python || $(PYTHON39) -m venv $(VENV39)
	$(VENV39)/bin/python -m pip install --quiet --no-compile $(OLDEST) pytest hypothesis --editable .
	touch $@
