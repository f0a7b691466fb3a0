# A thin front to CMake. Everything that it makes goes under build/, but for LIBRARY_CACHE.
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING
PYTHON = /usr/bin/python3
SYSTEM_TESTS = scripts/isolated.sh $(PYTHON) -m pytest -q -n 4 $(TESTS)
TIDY = $(PYTHON) scripts/tidy.py build/sanitized $(LIBRARY_CACHE)/tidy

PREFIX = /usr/local
FUZZ_SECONDS = 600
# The libraries of the static programs take minutes to build, so `make clean` leaves them.
LIBRARY_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/porthole-build

.PHONY: all run demo install package test test-setup checked sanitized lint format unit system fuzz bench clean
.PHONY: macos windows static test-windows
.NOTPARALLEL:

all:
	@scripts/setup.sh build
	@test -f build/build.ninja || $(CONFIGURE) -B build
	@cmake --build build --target porthole

run: all
	@build/porthole host $(ARGS)

demo: all
	@scripts/setup.sh demo
	@scripts/isolated.sh $(PYTHON) -u lab/demo.py

install: all
	@cmake --build build --target share
	DESTDIR=$(DESTDIR) cmake --install build --prefix $(PREFIX)

package: all
	@scripts/setup.sh package
	@cmake --build build --target share
	cpack --config build/CPackConfig.cmake -B build

windows:
	@scripts/setup.sh windows
	@scripts/cross/libraries.sh windows $(LIBRARY_CACHE)
	@$(CONFIGURE) -B build/windows --toolchain cmake/windows.cmake -DPORTHOLE_LIBRARIES=$(LIBRARY_CACHE)/windows \
		-DPORTHOLE_TESTS=ON
	@cmake --build build/windows --target porthole
	@scripts/cross/package.sh windows $(LIBRARY_CACHE)

static:
	@scripts/setup.sh static
	@scripts/cross/libraries.sh musl $(LIBRARY_CACHE)
	@$(CONFIGURE) -B build/static -DCMAKE_C_COMPILER=musl-gcc -DPORTHOLE_LIBRARIES=$(LIBRARY_CACHE)/musl
	@cmake --build build/static --target porthole
	@scripts/cross/package.sh static $(LIBRARY_CACHE)

test-windows: test-setup checked windows
	@scripts/setup.sh wine
	@cmake --build build/windows
	scripts/isolated.sh $(PYTHON) -m pytest -q -n 2 $(or $(TESTS),tests/windows)
	scripts/cross/lint_windows.sh $(LIBRARY_CACHE)

macos: test-setup checked
	$(PYTHON) scripts/check_macos.py build $(LIBRARY_CACHE)

# clang-tidy needs more processor time than all the tests, which mostly wait, so it has what they leave.
test: test-setup checked sanitized
	scripts/lint.sh
	nice -n 19 $(TIDY) & tidy=$$!; \
	$(MAKE) -o test-setup -o checked -o sanitized unit system macos || { kill $$tidy; exit 1; }; \
	wait $$tidy

test-setup:
	@scripts/setup.sh test

checked:
	@$(CONFIGURE) -B build -DPORTHOLE_TESTS=ON
	@cmake --build build --target all share

sanitized:
	@$(CONFIGURE) -B build/sanitized -DPORTHOLE_TESTS=ON -DPORTHOLE_SANITIZE=ON -DCMAKE_C_COMPILER=clang
	@cmake --build build/sanitized

lint: sanitized
	scripts/lint.sh $(FILES)
	$(TIDY) $(FILES)

format:
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format -i

unit: checked sanitized
	scripts/isolated.sh ctest --test-dir build -j2 --output-on-failure
	scripts/isolated.sh ctest --test-dir build/sanitized -j2 --output-on-failure

system: checked sanitized
	PORTHOLE_BINARY=$(CURDIR)/build/porthole $(SYSTEM_TESTS)
	PORTHOLE_BINARY=$(CURDIR)/build/sanitized/porthole $(SYSTEM_TESTS)

fuzz: test-setup sanitized
	scripts/isolated.sh scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ)

bench: test-setup checked windows
	@scripts/setup.sh wine
	scripts/isolated.sh $(PYTHON) bench/run.py $(BENCH)

clean:
	rm -rf build
