# shellcheck shell=bash
# Source this file after gpu-install.sh. It installs nvcc, which builds a .cu file
# whose entry is a host function, and names it to tensortop. The system's g++ serves it.

tensortop_nvcc=${XDG_CACHE_HOME:-$HOME/.cache}/tensortop-ci/nvcc-12.0
tensortop_gpu_install "$tensortop_nvcc" --no-deps \
  cuda-nvcc-tools=12.0.76 cuda-nvcc-impl=12.0.76 cuda-nvcc-dev_linux-64=12.0.76 \
  cuda-cudart-dev_linux-64=12.0 cuda-cudart-static_linux-64=12.0 cuda-cccl_linux-64=12.0 || return
export CUDACXX=$tensortop_nvcc/bin/nvcc
