#!/bin/sh
# Unpacks what the tests need of CUDA 12.8 or of ROCm 6.4, as conda-forge builds it. Usage: install-toolkit.sh cuda|rocm FOLDER
set -eu
toolkit=$1 folder=$2
channel=${CONDA_FORGE_URL:-https://conda.anaconda.org/conda-forge}
[ "$(uname -m)" = x86_64 ] || {
    echo "install-toolkit: these packages are for x86-64; install $toolkit, and set CUDA_HOME or HIP_DEVICE_LIB_PATH" >&2
    exit 1
}

mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/toolkit"
while read -r sum package; do
    case $package in */"$toolkit"-*) ;; *) continue ;; esac
    curl --fail --silent --show-error --location --retry 3 --output "$work/package" "$channel/$package"
    echo "$sum  $work/package" | sha256sum --check --quiet
    unzip -p "$work/package" 'pkg-*.tar.zst' | tar --zstd -x -C "$work/toolkit"
done <<EOF
43b572b5d0c912b5be6c581846443ce24dfb7b6f6013365808cd88d11b8d4391 noarch/cuda-cccl_linux-64-12.8.90-ha770c72_1.conda
cc09a43373a0e0677051fc6821d797b89ed9d96119d95e342e94f704fc9a5338 noarch/cuda-crt-dev_linux-64-12.8.93-ha770c72_3.conda
8d17500d74992372e3d4929c056ca16a89026ec6b9c9147fcc3c67c54d3a8cac linux-64/cuda-crt-tools-12.8.93-ha770c72_3.conda
04284c4e1f1bbc0625c24a806a4c2680de7b8b079d81cd7fe4f7bc1e1e1ddf66 noarch/cuda-cudart-dev_linux-64-12.8.90-h3f2d84a_1.conda
517dfb4b562c9dbdd3f05c35af7f0d0eaa40d204d4a1a373c674e93ed130227d noarch/cuda-cudart-static_linux-64-12.8.90-h3f2d84a_1.conda
b8b307d03eb16aa111d244004ac48d1e0d0592ade846566bb392f75c54b6828f noarch/cuda-cudart_linux-64-12.8.90-h3f2d84a_1.conda
47bf6a1b54a06f1888ad81a0f0527ca778fa5c945e50ec687d7a452d5f56e2a3 noarch/cuda-nvcc-dev_linux-64-12.8.93-he91c749_3.conda
0de99bd6972c805b5aeebcc7d1a9ffa1855accbe823daf3f6e12b27b14e6efca linux-64/cuda-nvcc-tools-12.8.93-he02047a_3.conda
24c6d5931c98f1b2b780a982bc366553bc2077b95f8e96ad5b7cc89dfe905e8f noarch/cuda-nvvm-dev_linux-64-12.8.93-ha770c72_3.conda
11ea6ad293b37d6cf0847ee337cc27c2939befb9b0275b54353083a2a3d44a56 linux-64/cuda-nvvm-tools-12.8.93-he02047a_3.conda
40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af linux-64/rocm-device-libs-6.4.3-hc43e286_0.conda
EOF
mv -T "$work/toolkit" "$folder"
