#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace collbench {

// An integer setting of the MPI library, reached through its tools interface. It holds for the
// whole process, and MPICH reads those of its collectives at each call.
class ControlVariable {
 public:
  static bool exists(const std::string& name);

  explicit ControlVariable(const std::string& name);
  ControlVariable(const ControlVariable&) = delete;
  ControlVariable& operator=(const ControlVariable&) = delete;
  ~ControlVariable() { MPI_T_cvar_handle_free(&handle_); }

  int read() const;
  void write(int value) const;
  std::string description() const;

 private:
  int index_ = 0;
  MPI_T_cvar_handle handle_ = MPI_T_CVAR_HANDLE_NULL;
};

// The names of an algorithm variable's values, from 0. MPICH lists them only in its description.
std::vector<std::string> algorithm_names(const std::string& description);

}  // namespace collbench
