#pragma once

#include <string>

namespace gpuopt::run {

// The name that the torchruns of one job on several nodes have in common: their rendezvous, which
// their own environment does not hold yet. Empty for any other command, which is null-terminated.
std::string rendezvous_key(const char* const* command);

}  // namespace gpuopt::run
