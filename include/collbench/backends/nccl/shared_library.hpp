#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// A library that is loaded at run time. It is never closed: NVIDIA's leave threads and exit
// handlers behind that need their code.
class SharedLibrary {
 public:
  // Takes the first of the files that loads. This and `resolve` throw InputError with the fix.
  SharedLibrary(std::string_view name, const std::vector<std::string>& files, std::string fix);

  template <typename Function>
  void resolve(const char* symbol, Function& function) const {
    function = reinterpret_cast<Function>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string_view name_;
  std::string fix_;
  void* handle_ = nullptr;
};

}  // namespace collbench
