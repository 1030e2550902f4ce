/* The vector kernels, written once for any LANES. avx512.c, avx2.c and baseline.c each compile them for one instruction
   set, because a cluster's nodes differ. VARIANT(name) gives a kernel its name in the library. */
#include "simd.h"

#include "adapted.h"
#include "convolution.h"
#include "resampling.h"
#include "spectra.h"
#include "statistics.h"
#include "trajectories.h"
