#include "collbench/backends/nccl/registration.hpp"

#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// An empty tensor or shard at the end of a buffer must still point into it, for
// NCCL_CHECK_POINTERS.
constexpr std::uint64_t kPadding = 1;

// Headers before 2.27 lack it.
constexpr int kSymmetricWindow = 1;
#ifdef NCCL_WIN_COLL_SYMMETRIC
static_assert(kSymmetricWindow == NCCL_WIN_COLL_SYMMETRIC);
#endif

}  // namespace

Allocator device_allocator(const NcclLibrary& nccl, bool from_nccl) {
  if (!from_nccl || nccl.mem_alloc == nullptr) {
    return {[](std::uint64_t bytes) { return allocate_on_device(bytes + kPadding); },
            release_on_device};
  }
  const auto allocate = [&nccl](std::uint64_t bytes) {
    void* memory = nullptr;
    try {
      nccl.check(nccl.mem_alloc(&memory, bytes + kPadding), "ncclMemAlloc");
    } catch (const LibraryError& error) {
      // NCCL has no code of its own for a lack of memory.
      throw OutOfMemory("could not allocate {} bytes of GPU memory ({})", bytes, error.what());
    }
    return memory;
  };
  return {allocate, [&nccl](void* memory, std::uint64_t /*bytes*/) { nccl.mem_free(memory); }};
}

RegisteredBuffer::RegisteredBuffer(const NcclLibrary& nccl, ncclComm_t comm,
                                   std::span<std::byte> buffer, Registration registration)
    : nccl_(nccl), comm_(comm) {
  if (registration == Registration::symmetric) {
    nccl.check(nccl.window_register(comm, buffer.data(), buffer.size(), &window_, kSymmetricWindow),
               "ncclCommWindowRegister");
  } else {
    nccl.check(nccl.comm_register(comm, buffer.data(), buffer.size(), &handle_),
               "ncclCommRegister");
  }
}

RegisteredBuffer::~RegisteredBuffer() {
  if (window_ != nullptr) {
    nccl_.window_deregister(comm_, window_);
  }
  if (handle_ != nullptr) {
    nccl_.comm_deregister(comm_, handle_);
  }
}

}  // namespace collbench
