#include "collbench/backends/nccl/shared_library.hpp"

#include <dlfcn.h>

#include <utility>

#include "collbench/base/errors.hpp"

namespace collbench {

SharedLibrary::SharedLibrary(std::string_view name, const std::vector<std::string>& files,
                             std::string fix)
    : name_(name), fix_(std::move(fix)) {
  std::string first_error;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
    first_error = first_error.empty() ? dlerror() : first_error;
  }
  throw InputError("cannot load {} ({}); {}", name_, first_error, fix_);
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* const address = dlsym(handle_, symbol);
  if (address == nullptr) {
    throw InputError("the {} library has no {}; {}", name_, symbol, fix_);
  }
  return address;
}

}  // namespace collbench
