// The bytes of a file for --layout.

#include "collbench/sources/layouts/layout_file.hpp"

#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/layouts/matrix_file.hpp"
#include "files.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench;
  fuzz::run_or_refuse([&] {
    const LayoutFile file("sizes.txt", read_text(fuzz::MemoryFile({data, size}).path()));
    std::ranges::for_each(file.warnings, fuzz::require_readable);
    std::ranges::for_each(file.layouts, fuzz::use_layout);
  });
  fuzz::run_or_refuse([&] {
    const SizeItem matrix =
        parse_matrix("matrix.txt", read_text(fuzz::MemoryFile({data, size}).path())).items.at(0);
    fuzz::require(matrix.amounts.size() == matrix.matrix_rows * matrix.matrix_rows,
                  "a matrix is square");
  });
  return 0;
}
