// NCCL for ranks that never meet. Each call launches a kernel that lasts a microsecond for every
// thousand elements, at once or at the end of its group, as NCCL does.

#include <nccl.h>

#include <vector>

__global__ void ncclDevKernel_Generic(unsigned microseconds) {
  __nanosleep(microseconds * 1000);
}

namespace {

struct Pending {
  size_t count;
  cudaStream_t stream;
};

bool is_in_group = false;
std::vector<Pending> pending;

ncclResult_t communicate(size_t count, ncclComm_t comm, cudaStream_t stream) {
  if (comm == nullptr) return ncclInvalidArgument;
  if (is_in_group) {
    pending.push_back({count, stream});
    return ncclSuccess;
  }
  ncclDevKernel_Generic<<<1, 1, 0, stream>>>(static_cast<unsigned>(count / 1000));
  return cudaGetLastError() == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

}  // namespace

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int, ncclUniqueId, int) {
  *comm = reinterpret_cast<ncclComm_t>(&pending);
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  is_in_group = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  is_in_group = false;
  for (const Pending& one : pending)
    communicate(one.count, reinterpret_cast<ncclComm_t>(&pending), one.stream);
  pending.clear();
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void*, void*, size_t count, ncclDataType_t, ncclRedOp_t,
                           ncclComm_t comm, cudaStream_t stream) {
  return communicate(count, comm, stream);
}

ncclResult_t ncclAllGather(const void*, void*, size_t count, ncclDataType_t, ncclComm_t comm,
                           cudaStream_t stream) {
  return communicate(count, comm, stream);
}

ncclResult_t ncclSend(const void*, size_t count, ncclDataType_t, int, ncclComm_t comm,
                      cudaStream_t stream) {
  return communicate(count, comm, stream);
}

ncclResult_t ncclRecv(void*, size_t count, ncclDataType_t, int, ncclComm_t comm,
                      cudaStream_t stream) {
  return communicate(count, comm, stream);
}
