#!/bin/sh
# Compiles the shim against Debian's MRPT, and lets MRPT work out its tables of paths, once.
set -eu
cd "$(dirname "$0")"
mkdir -p build
includes=$(for folder in /usr/include/mrpt/*/include; do printf ' -I%s' "$folder"; done)
g++ -std=c++17 -shared -fPIC $includes -I/usr/include/eigen3 mrpt_shim.cpp -o build/mrpt_shim.so \
  -lmrpt-nav -lmrpt-maps -lmrpt-obs -lmrpt-kinematics -lmrpt-poses -lmrpt-math -lmrpt-config -lmrpt-system -lmrpt-core
python3 -B -c "import mrpt_glue; mrpt_glue.Navigator()"
