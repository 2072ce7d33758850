# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal
CYTHON_SOURCES := $(wildcard nanstats/_cy/*.pyx nanstats/_cy/*.px[di] nanstats/_cy/*/*.pyx nanstats/_cy/*/*.px[di])
# These spend their time in other libraries or in the compiler.
UNSANITIZED := autodiff dask dask_inputs dispatch docs emulator gpu_build libraries units xarray
UNSANITIZED += benchmarks every_interface torch_operators xarray_series
# Leaks are traced in Python.
SANITIZED := not generic and not leak
ifdef WHOLE
SANITIZED += and (not emulated or test_gpu or summaries or determinants or elementwise)
else
# The baseline has the least slack around its scratch memory.
SIMD := baseline
SANITIZED += and not avx and not emulated
UNSANITIZED += backends gpu
endif

.PHONY: build demo test test-gpu lint sanitize docs check-cuda check-package bench asv clean
.PRECIOUS: .venv/group-%

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	touch $@

.venv/group-%: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --group $*
	touch $@

.venv/built: setup.py $(CYTHON_SOURCES) $(wildcard nanstats/*/*.hpp nanstats/_cy/*/*.hpp) .venv/group-build
	@echo "Compiling the kernels that have changed; all of them take about two minutes."
	$(BIN)/python setup.py --quiet build_ext --inplace
	pwd > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/nanstats.pth"
	touch $@

build: .venv/built

# make demo FILE=stack.npy
demo: build
	$(BIN)/python examples/stack_frames.py $${FILE:+"$$FILE"}

test: build .venv/group-test
	$(PYTEST) --ignore tests/test_gpu_build.py $(ARGS)

# Compiles every CUDA kernel, which needs no GPU.
check-cuda: build .venv/group-test
	$(BIN)/python -m pytest tests/test_gpu_build.py

# This uses the current environment, which must have CuPy, PyTorch and JAX for CUDA.
test-gpu:
	$(PYTHON) setup.py --quiet build_ext --inplace
	$(PYTHON) -m pytest --gpu $(ARGS)

lint: .venv/group-build .venv/group-lint .venv/group-libraries
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy

# The tests on a separate build with GCC's AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize: .venv/group-build .venv/group-test
	NANSTATS_SANITIZE=1 NANSTATS_BUILD_SIMD=$(SIMD) \
	$(BIN)/python setup.py --quiet build --build-base build/sanitize --build-lib build/sanitize/lib
	NANSTATS_SIMD=$(SIMD) PYTHONSAFEPATH=1 PYTHONPATH="$$PWD/build/sanitize/lib" \
	ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16 \
	LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
	$(PYTEST) --capture=sys -m "not large" -k "$(SANITIZED)" $(UNSANITIZED:%=--ignore tests/test_%.py)

# The manual, in build/html. `make test` runs its examples.
docs: build .venv/group-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/html

check-package: .venv/group-build .venv/group-package
	bash .ci/check-package "$$PWD/$(BIN)/python"

# make bench ARGS=--help
# The family "cuda" uses the current environment, as test-gpu does.
ifeq ($(findstring cuda,$(ARGS)),)
bench: build .venv/group-bench .venv/group-libraries
	$(BIN)/python asv_bench $(ARGS)
else
bench:
	$(PYTHON) setup.py --quiet build_ext --inplace
	PYTHONPATH="$$PWD$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) asv_bench $(ARGS)
endif

asv: build .venv/group-bench
	cd asv_bench && ../$(BIN)/asv machine --yes && ../$(BIN)/asv run --python=same $(ARGS)

clean:
	rm -rf .venv build dist nanstats.egg-info nanstats/_cy/*.so nanstats/_cy/*/*.so
