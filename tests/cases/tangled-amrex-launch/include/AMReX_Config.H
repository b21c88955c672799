// The packaged AMReX is configured for the host. This file configures its headers for CUDA.
#pragma once
#define AMREX_SPACEDIM 3
#define BL_SPACEDIM 3
#define BL_NO_FORT
#define AMREX_USE_CUDA
#define AMREX_USE_GPU
#define AMREX_GPU_MAX_THREADS 256
