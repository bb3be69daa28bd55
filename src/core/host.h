#pragma once

#include <string>

namespace helmholtz {

std::string host_name();
std::string environment(const char* name);  // empty if it is not set

}  // namespace helmholtz
