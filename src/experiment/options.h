// The table of all options: the common ones, and those that the families bring.
#pragma once

#include "models/family.h"
#include "settings/option.h"

namespace helmholtz {

// In the order in which they are resolved.
const std::vector<Option>& all_options();
std::vector<std::string> option_names();

// Refuses an unknown name, suggesting the nearest.
const Option& find_option(std::string_view name);

// Makes these the families that --model chooses from. The first is the default.
void use_families(std::vector<const Family*> chosen);

}  // namespace helmholtz
