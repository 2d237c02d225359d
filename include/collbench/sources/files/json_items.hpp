#pragma once

#include <functional>
#include <string_view>

#include "collbench/base/json.hpp"
#include "collbench/sources/files/input_stream.hpp"

namespace collbench {

// Takes one item of a list, whose key is empty, or one member of an object.
using JsonItemReader = std::function<void(std::string_view key, const Json& item)>;

// Reads JSON that is too large to hold, one item at a time. `reader_for` is asked about each list
// or object that is a member of the top-level object, and returns a reader for its items, or an
// empty one to skip them. A top-level list counts as such a member, with an empty key. A
// member that is a string counts as a list of that one item.
void read_json_items(InputStream& stream,
                     const std::function<JsonItemReader(std::string_view key)>& reader_for);

}  // namespace collbench
