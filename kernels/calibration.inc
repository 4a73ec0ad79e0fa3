// The calibration's kernels, for CUDA, HIP and OpenCL. All take the same arguments, and leave a
// result that the host can work out for itself.

#ifdef __OPENCL_VERSION__
#define KERNEL kernel void
#define GLOBAL global
#define THREAD ((unsigned)get_global_id(0))
#define THREADS ((unsigned)get_global_size(0))
#define FUNCTION
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
#define FUNCTION static __device__
#define mad fmaf
#endif

// A CPU's vector units are reached only through vector types.
#ifdef ON_CPU
typedef uint16 Words;
typedef uint16 Sums;
typedef float16 Lanes;
#define SUMS_OF(words) (words)
#define FOLD(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3 + (v).s4 + (v).s5 + (v).s6 + (v).s7 + \
                       (v).s8 + (v).s9 + (v).sa + (v).sb + (v).sc + (v).sd + (v).se + (v).sf)
#else
typedef uint4 Words;
typedef unsigned Sums;
typedef float Lanes;
FUNCTION unsigned sum_of(Words words) {
  return words.x + words.y + words.z + words.w;
}
#define SUMS_OF(words) sum_of(words)
#define FOLD(v) (v)
#endif

// Sums `words` words, in four streams. Each thread takes `run` elements in a row: 1 on a GPU, whose
// neighbouring threads read together, and many on a CPU.
KERNEL read_all(GLOBAL unsigned* out, GLOBAL const Words* in, unsigned words, unsigned run) {
  const unsigned quarter = words / (unsigned)sizeof(Words);
  Sums sums = 0;
  for (unsigned first = THREAD * run; first < quarter; first += THREADS * run) {
    const unsigned end = first + run < quarter ? first + run : quarter;
    for (unsigned at = first; at < end; ++at) {
      sums += SUMS_OF(in[at]) + SUMS_OF(in[at + quarter]) + SUMS_OF(in[at + 2 * quarter]) +
              SUMS_OF(in[at + 3 * quarter]);
    }
  }
  out[THREAD] = FOLD(sums);
}

// Eight independent chains of x * one + one, each `rounds` long. The compiler cannot know `one`.
KERNEL multiply_add(GLOBAL unsigned* out, GLOBAL const Words* in, unsigned rounds, unsigned one) {
  const Lanes factor = (float)one;
  Lanes a = factor, b = a + factor, c = b + factor, d = c + factor;
  Lanes e = d + factor, f = e + factor, g = f + factor, h = g + factor;
#pragma unroll 16
  for (unsigned round = 0; round < rounds; ++round) {
    a = mad(a, factor, factor);
    b = mad(b, factor, factor);
    c = mad(c, factor, factor);
    d = mad(d, factor, factor);
    e = mad(e, factor, factor);
    f = mad(f, factor, factor);
    g = mad(g, factor, factor);
    h = mad(h, factor, factor);
  }
  const Lanes all = a + b + c + d + e + f + g + h;
  out[THREAD] = (unsigned)FOLD(all);
}

KERNEL count_launch(GLOBAL unsigned* out, GLOBAL const Words* in, unsigned unused, unsigned one) {
  out[0] += one;
}
