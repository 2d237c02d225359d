#include "collbench/runtime/ranks/communicator.hpp"

#include <fmt/format.h>

#include <array>
#include <thread>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

void throw_mpi_error(int code, std::string_view call) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw LibraryError("{} failed: {}", call, text.data());
}

// One at a time, because MPICH 4.0's MPI_Testall reports an error on persistent collectives.
std::span<MPI_Request> still_pending(std::span<MPI_Request> requests) {
  for (; !requests.empty(); requests = requests.subspan(1)) {
    int done = 0;
    check_mpi(MPI_Test(requests.data(), &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done == 0) {
      break;
    }
  }
  return requests;
}

void wait_all(std::span<MPI_Request> requests, bool yield) {
  if (!yield) {
    check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE),
              "MPI_Waitall");
    return;
  }
  for (requests = still_pending(requests); !requests.empty(); requests = still_pending(requests)) {
    std::this_thread::yield();
  }
}

std::string mpi_library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  // The rest is build options, which can run to pages.
  const std::string_view whole = text.data();
  const std::string_view first = whole.substr(0, whole.find_first_of(",\n"));
  constexpr std::string_view kFiller = "Version:";
  const auto filler = first.find(kFiller);
  if (filler == std::string_view::npos) {
    return std::string(trim(first));
  }
  return fmt::format("{} {}", trim(first.substr(0, filler)),
                     trim(first.substr(filler + kFiller.size())));
}

Communicator Communicator::duplicate(MPI_Comm parent) {
  Communicator made;
  check_mpi(MPI_Comm_dup(parent, &made.handle_), "MPI_Comm_dup");
  return made;
}

Communicator Communicator::on_this_host(MPI_Comm parent) {
  Communicator made;
  check_mpi(MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made.handle_),
            "MPI_Comm_split_type");
  return made;
}

Communicator Communicator::split(MPI_Comm parent, int colour, int key) {
  Communicator made;
  check_mpi(MPI_Comm_split(parent, colour, key, &made.handle_), "MPI_Comm_split");
  return made;
}

Communicator Communicator::of_ranks(MPI_Comm parent, std::span<const int> ranks) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group chosen = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(parent, &all), "MPI_Comm_group");
  check_mpi(MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &chosen),
            "MPI_Group_incl");
  Communicator made;
  check_mpi(MPI_Comm_create_group(parent, chosen, 0, &made.handle_), "MPI_Comm_create_group");
  MPI_Group_free(&chosen);
  MPI_Group_free(&all);
  return made;
}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL) {
    MPI_Comm_free(&handle_);
  }
}

Member Communicator::member() const {
  Member member;
  check_mpi(MPI_Comm_rank(handle_, &member.rank), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(handle_, &member.ranks), "MPI_Comm_size");
  return member;
}

}  // namespace collbench
