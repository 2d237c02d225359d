#pragma once

#include <cstddef>
#include <span>

#include "collbench/backends/nccl/library.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

// Memory that NCCL can register comes from its own allocator, which it has from 2.19.
Allocator device_allocator(const NcclLibrary& nccl, bool from_nccl);

// A buffer's registration with one communicator. A symmetric one is made collectively.
class RegisteredBuffer {
 public:
  RegisteredBuffer(const NcclLibrary& nccl, ncclComm_t comm, std::span<std::byte> buffer,
                   Registration registration);
  RegisteredBuffer(const RegisteredBuffer&) = delete;
  RegisteredBuffer& operator=(const RegisteredBuffer&) = delete;
  ~RegisteredBuffer();

  bool is_window() const { return window_ != nullptr; }

 private:
  const NcclLibrary& nccl_;
  ncclComm_t comm_;
  // Both stay null if NCCL is set not to register, or these GPUs cannot.
  void* handle_ = nullptr;
  NcclLibrary::Window* window_ = nullptr;
};

}  // namespace collbench
