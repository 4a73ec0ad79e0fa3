#pragma once

#include "kernels/device.hpp"

#define GPUOPT_TEXT_OF(name) #name

// A vendor's function, typed by its header and looked up once for each place that uses it. The name
// is expanded first, since a header may map it to a later version.
#define GPUOPT_FUNCTION_AS(type, library, name)                                                \
  ([] {                                                                                        \
    static const auto function =                                                               \
        reinterpret_cast<type>(::gpuopt::kernels::find_symbol(library, GPUOPT_TEXT_OF(name))); \
    return function;                                                                           \
  }())
#define GPUOPT_FUNCTION(library, name) GPUOPT_FUNCTION_AS(decltype(&(name)), library, name)
