# A thin front for CMake. `make` leaves a usable prefix in build/.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CTEST = cd $(BUILD) && ctest --output-on-failure --no-tests=error
MAKEFLAGS += --no-print-directory

.PHONY: all demo test conformance lint sanitize install clean

all:
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)

demo:
	@scripts/install-packages build
	@$(MAKE) CMAKE_FLAGS="-DWEFT_TESTS=OFF $(CMAKE_FLAGS)"
	$(BUILD)/bin/mpicc -O2 examples/heat.c -o $(BUILD)/heat -lm
	$(BUILD)/bin/mpiexec -n 2 $(BUILD)/heat

test:
	@scripts/install-packages build test
	@$(MAKE) CMAKE_FLAGS="-DWEFT_TESTS=ON $(CMAKE_FLAGS)"
	@$(CTEST) --label-exclude long

# MPICH's test suite, from Debian's source package. It needs the network on first use.
conformance: all
	scripts/conformance --prefix $(BUILD)

lint:
	@scripts/install-packages build test lint
	@$(MAKE) CMAKE_FLAGS="-DWEFT_TESTS=ON $(CMAKE_FLAGS)"
	scripts/lint $(BUILD)

# Tests labelled "plain" cannot run under a sanitizer; those labelled "threads" also run under ThreadSanitizer.
sanitize:
	@scripts/install-packages build test
	@$(MAKE) BUILD=$(BUILD)-asan CMAKE_FLAGS=-DWEFT_SANITIZE=address,undefined
	cd $(BUILD)-asan && ctest --output-on-failure --no-tests=error --label-exclude 'long|plain'
	@$(MAKE) BUILD=$(BUILD)-tsan CMAKE_FLAGS=-DWEFT_SANITIZE=thread
	cd $(BUILD)-tsan && ctest --output-on-failure --no-tests=error --label-regex threads

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-tsan
