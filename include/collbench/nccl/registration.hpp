#pragma once

#include <cstddef>
#include <span>

#include "collbench/nccl/library.hpp"
#include "collbench/plan/storage.hpp"

namespace collbench {

// Memory that NCCL can register comes from its own allocator.
Allocator device_allocator(const NcclLibrary& nccl, Registration registration);

// A buffer's registration with one communicator. A symmetric one is made collectively.
class RegisteredBuffer {
 public:
  RegisteredBuffer(const NcclLibrary& nccl, ncclComm_t comm, std::span<std::byte> buffer,
                   Registration registration);
  RegisteredBuffer(const RegisteredBuffer&) = delete;
  RegisteredBuffer& operator=(const RegisteredBuffer&) = delete;
  ~RegisteredBuffer();

 private:
  const NcclLibrary& nccl_;
  ncclComm_t comm_;
  // Both stay null if NCCL is set not to register.
  void* handle_ = nullptr;
  NcclLibrary::Window* window_ = nullptr;
};

}  // namespace collbench
