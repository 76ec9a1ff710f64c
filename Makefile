# make run          set up and start the system; ARGS go to `ros2 launch` or `rusim serve`
# make test         set up, lint and test; ARGS go to pytest
# make acceptance   the seeded checks, over many seeds
# make bench        measure beside the peers, and write the table in docs/reference/performance.md
# make soak         an hour of mixed work against one server, watched for leaks; ARGS='--graph --minutes 10'
# make docs         generate pages and pictures, and build the manual into site/
# make deps         only .venv, for a colcon workspace of your own
# EXTRAS=test,train,ray,sb3 also tests training, exports and clusters, with PyTorch and Ray.
# ROS=none ignores ROS 2; ROS=/some/prefix picks an installation.

SHELL := bash
EXTRAS ?= test
.SHELLFLAGS := -ec
.ONESHELL:
.SILENT:
.PHONY: run test lint acceptance ros venv deps build bench soak docs clean

# A sourced ROS 2 comes first, then Jazzy, then Lyrical, then any other under /opt/ros.
sourced := $(wildcard $(addsuffix /bin/ros2,$(subst :, ,$(AMENT_PREFIX_PATH))))
installed := $(wildcard /opt/ros/jazzy/bin/ros2 /opt/ros/lyrical/bin/ros2 /opt/ros/*/bin/ros2)
ROS ?= $(or $(patsubst %/bin/ros2,%,$(firstword $(sourced) $(installed))),none)

ifeq ($(ROS),none)
PYTHON ?= python3
enter := unset PYTHONPATH AMENT_PREFIX_PATH
else
# rclpy loads only in the Python that it was built for.
PYTHON ?= $(shell sed -n '1s/^#! *//p' "$(ROS)/bin/ros2")
venv_options := --system-site-packages
source_ros := $(if $(filter $(ROS)/bin/ros2,$(sourced)),:,source "$(ROS)/setup.bash")
enter := $(source_ros); source install/local_setup.bash
endif

# Compiled ROS 2 packages expect the numpy that they were built with, so that one stays.
# pip makes no bytecode for an editable package, and where Python may not, every start would compile.
define install_packages
numpy=$$([ "$(ROS)" = none ] || $(PYTHON) -c 'import numpy; print(numpy.__version__)')
wanted="$$numpy $(EXTRAS) $$(cat pyproject.toml constraints.txt | cksum)"
if [ "$$(cat .venv/installed 2>/dev/null)" != "$$wanted" ]; then
  echo "Installing Python packages into .venv"
  sed "$${numpy:+s/^numpy==.*/numpy==$$numpy/}" constraints.txt > .venv/constraints.txt
  env -u PYTHONPATH .venv/bin/python -m pip install --quiet --no-warn-conflicts \
    --constraint .venv/constraints.txt --editable '.[$(EXTRAS)]'
  echo "$$wanted" > .venv/installed
fi
.venv/bin/python -m compileall -q src/uavsim
endef

run: build
	$(enter)
ifeq ($(ROS),none)
	echo "ROS 2 is not installed or not in use, so uavsim runs as one process (rusim serve)."
	exec .venv/bin/rusim serve --scenario showcase $(ARGS)
else
	exec ros2 launch uavsim sim.launch.py $(ARGS)
endif

test: build
	$(enter)
	if [ -n '$(subst ',,$(ARGS))' ]; then bash test/lint.sh; .venv/bin/python -m pytest $(ARGS); else bash test/run_all.sh; fi

acceptance: build
	$(enter)
	.venv/bin/python -m pytest --seeds 50 -m seeded $(ARGS)

lint: deps
	bash test/lint.sh

ifeq ($(ROS),none)
build: deps
else
build: venv
	$(source_ros)
	# CMake would keep the paths of the ROS 2 that it first saw.
	[ "$$(cat build/ros 2>/dev/null)" = "$(ROS)" ] || { rm -rf build install; mkdir build; echo "$(ROS)" > build/ros; }
	# The messages compile while pip installs. Left to itself, colcon would yield a core to it.
	# They run as a pipeline, since a job in the background would not hear Ctrl-C.
	set -o pipefail
	( $(install_packages) ) >&2 | MAKEFLAGS=-j$$(nproc) colcon build --base-paths msg
	colcon build --base-paths msg src --packages-select uavsim
endif

deps: venv
	$(install_packages)

ros:
ifneq ($(ROS),none)
	[ -x "$(ROS)/bin/ros2" ] || { echo "error: $(ROS) holds no ROS 2. Give ROS=/opt/ros/jazzy or ROS=none." >&2; exit 1; }
	$(source_ros)
	$(PYTHON) -I src/uavsim/ros_setup.py . --install $(if $(filter test acceptance,$(MAKECMDGOALS)),--tests)
endif

venv: ros
	fail() { echo "error: $$*" >&2; exit 1; }
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
	  fail "uavsim needs Python 3.11 or newer, and $(PYTHON) is not." \
	    "Run: make ROS=none PYTHON=/path/to/python3.12"
	base="$$($(PYTHON) -c 'import os, sys; print(os.path.realpath(sys.executable))') $(venv_options) $$PWD"
	if [ "$$(cat .venv/base 2>/dev/null)" != "$$base" ]; then
	  $(PYTHON) -c 'import ensurepip' 2>/dev/null || fail "Python has no venv. Run: sudo apt install python3-venv"
	  $(PYTHON) -m venv --clear $(venv_options) .venv
	  echo "$$base" > .venv/base
	fi

bench: build
	env -u PYTHONPATH .venv/bin/python -m pip install --quiet --no-warn-conflicts \
	  --constraint .venv/constraints.txt --editable '.[bench]'
	$(enter)
	.venv/bin/python -m benchmarks $(ARGS)

soak: build
	$(enter)
	.venv/bin/python -m benchmarks.soak $(ARGS)

docs: build
	$(enter)
	for script in tools/make_*.py; do .venv/bin/python "$$script"; done
	.venv/bin/mkdocs build
	echo "Open site/index.html"

clean:
	rm -rf .venv build install log site
