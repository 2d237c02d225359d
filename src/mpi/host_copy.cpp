#include "collbench/mpi/host_copy.hpp"

#include <cstring>

#include "collbench/mpi/host_conversion.hpp"

namespace collbench {

void copy_on_host(const Copy& copy, const Storage& storage) {
  const Conversion& types = copy.conversion;
  if (types.converts()) {
    for (const Segment& segment : copy.segments) {
      convert_floats(types.from, storage.at(segment.from), types.to, storage.at(segment.to),
                     segment.bytes / info(types.from).bytes);
    }
    return;
  }
  for (const Segment& segment : copy.segments) {
    std::memcpy(storage.at(segment.to), storage.at(segment.from), segment.bytes);
  }
}

}  // namespace collbench
