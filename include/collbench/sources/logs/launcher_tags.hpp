// The tags that launchers and log collectors add to a job's output.
#pragma once

#include <string>
#include <string_view>

namespace collbench {

// The line without the tags at its start, and without blanks at its ends.
std::string_view without_tags(std::string_view line);

// nccl-tests writes a row in three pieces, and some launchers tag each piece as it arrives. This
// removes the tags that start a row wherever they recur in it, even with another rank or time.
void remove_tags_inside_row(std::string& line);

}  // namespace collbench
