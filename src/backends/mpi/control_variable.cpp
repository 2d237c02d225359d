#include "collbench/backends/mpi/control_variable.hpp"

#include <regex>

#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {
namespace {

int find_variable(const std::string& name, int& index) {
  // Started once, and left running as long as MPI is.
  static const int started = [] {
    int provided = 0;
    return MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided);
  }();
  check_mpi(started, "MPI_T_init_thread");
  return MPI_T_cvar_get_index(name.c_str(), &index);
}

}  // namespace

bool ControlVariable::exists(const std::string& name) {
  int index = 0;
  return find_variable(name, index) == MPI_SUCCESS;
}

ControlVariable::ControlVariable(const std::string& name) {
  int elements = 0;
  check_mpi(find_variable(name, index_), "MPI_T_cvar_get_index");
  check_mpi(MPI_T_cvar_handle_alloc(index_, nullptr, &handle_, &elements),
            "MPI_T_cvar_handle_alloc");
}

int ControlVariable::read() const {
  int value = 0;
  check_mpi(MPI_T_cvar_read(handle_, &value), "MPI_T_cvar_read");
  return value;
}

void ControlVariable::write(int value) const {
  check_mpi(MPI_T_cvar_write(handle_, &value), "MPI_T_cvar_write");
}

std::string ControlVariable::description() const {
  int length = 1 << 14;
  std::string text(static_cast<std::size_t>(length), '\0');
  check_mpi(MPI_T_cvar_get_info(index_, nullptr, nullptr, nullptr, nullptr, nullptr, text.data(),
                                &length, nullptr, nullptr),
            "MPI_T_cvar_get_info");
  return text.erase(text.find('\0'));
}

// Each value has a line "NAME - explanation". Older releases drop the line ends, which glues a name
// to the last word before it, as in "Force Binomial Treenb" and "in each phasetsp_ring".
std::vector<std::string> algorithm_names(const std::string& description) {
  const std::regex entry(R"((?:\w*?(?=sched_|tsp_)|algorithm|Tree|Allgather)?(\w+)\s+-\s)");
  std::vector<std::string> names;
  for (std::sregex_iterator match(description.begin(), description.end(), entry);
       match != std::sregex_iterator(); ++match) {
    names.push_back(match->str(1));
  }
  return names;
}

}  // namespace collbench
