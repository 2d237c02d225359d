#include "collbench/nccl/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <utility>

#include "collbench/workload/errors.hpp"

namespace collbench {

SharedLibrary::SharedLibrary(std::string_view name, const std::vector<const char*>& files,
                             std::string fix)
    : name_(name), fix_(std::move(fix)) {
  std::string first_error;
  for (const char* file : files) {
    handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
    first_error = first_error.empty() ? dlerror() : first_error;
  }
  throw InputError(fmt::format("cannot load {} ({}); {}", name_, first_error, fix_));
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr) {
    throw InputError(fmt::format("the {} library has no {}; {}", name_, symbol, fix_));
  }
  return address;
}

}  // namespace collbench
