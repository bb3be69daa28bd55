#pragma once

#include <map>
#include <string>
#include <string_view>

namespace helmholtz {

// The text of each jobs/NAME.ini, by NAME.
const std::map<std::string, std::string_view>& shipped_experiments();

}  // namespace helmholtz
