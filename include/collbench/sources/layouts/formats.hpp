// A reader for each format of layout file. They throw LineError.
#pragma once

#include "collbench/sources/layouts/tensor_table.hpp"

namespace collbench {

struct WrittenLayout {
  std::size_t line = 1;
  std::string name;  // If empty, the layout is named after the file.
  std::vector<WrittenTensor> tensors;
};

inline constexpr std::string_view kDtypeIsIgnored =
    " is ignored; -d gives the data type of all tensors";

std::vector<WrittenLayout> read_json_layouts(std::string_view text, LineNotes& notes);
std::vector<WrittenLayout> read_text_layouts(std::string_view text, LineNotes& notes);

}  // namespace collbench
