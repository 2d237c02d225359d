#include "transport.hpp"

#include <cstring>
#include <thread>

#include "scenario.hpp"

namespace gpu_double {
namespace {

template <typename Element>
Bytes sum_as(const Bytes& blocks, std::size_t count) {
  Bytes total(blocks.begin(),
              blocks.begin() + static_cast<std::ptrdiff_t>(count * sizeof(Element)));
  auto* const sums = reinterpret_cast<Element*>(total.data());
  const auto* const elements = reinterpret_cast<const Element*>(blocks.data());
  for (std::size_t i = count; i < blocks.size() / sizeof(Element); ++i) {
    sums[i % count] =
        Element(static_cast<float>(sums[i % count]) + static_cast<float>(elements[i]));
  }
  return total;
}

}  // namespace

Bytes exchange(MPI_Comm comm, const void* own, std::size_t bytes) {
  int rank = 0;
  int ranks = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_size(comm, &ranks);
  Bytes all(bytes * static_cast<std::size_t>(ranks));
  std::memcpy(all.data() + bytes * static_cast<std::size_t>(rank), own, bytes);
  for (int root = 0; root < ranks; ++root) {
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI_Ibcast(all.data() + bytes * static_cast<std::size_t>(root), static_cast<int>(bytes),
                MPI_BYTE, root, comm, &request);
    // Tests run more ranks than there are cores.
    for (int done = 0; done == 0; std::this_thread::yield()) {
      require(PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS, "a transfer failed");
    }
  }
  return all;
}

std::size_t element_bytes(ncclDataType_t type) {
  require(type == ncclFloat16 || type == ncclBfloat16 || type == ncclFloat32,
          "the double does not know this data type");
  return type == ncclFloat32 ? 4 : 2;
}

Bytes sum_blocks(const Bytes& blocks, std::size_t count, ncclDataType_t type) {
  if (type == ncclFloat16) {
    return sum_as<__half>(blocks, count);
  }
  return type == ncclBfloat16 ? sum_as<__nv_bfloat16>(blocks, count) : sum_as<float>(blocks, count);
}

}  // namespace gpu_double
