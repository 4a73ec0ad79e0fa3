#pragma once

namespace gpuopt::record {

// Does, once, what recording needs of the loader. That waits for any constructor that another
// thread's dlopen is running, so it is done as the program first reaches for a vendor's library,
// which loads others itself, and not in an allocation, where the program holds its allocator's
// lock.
void prepare_to_record();

}  // namespace gpuopt::record
