#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/matrix.h"
#include "formats/files.h"

namespace helmholtz {

// The PNG, JPEG and PGM files in a folder, in the order of their names.
std::vector<fs::path> photographs_in(const fs::path& folder);

// Grey levels from 0 to 255, the way up that image viewers show them.
Matrix read_photograph(const fs::path& path);

// The bytes of a PNG file, from levels between 0 (black) and 1.
std::string encode_png(ConstView grey);

}  // namespace helmholtz
