// Evaluations of the mixture of a variant's seeds. They lie in the variant's folder, as a run's lie
// in its own.
#pragma once

#include "store/survey.h"

namespace helmholtz {

// The files of the finished runs. None until all the variant's runs have ended.
std::vector<fs::path> members_of(const Survey& survey, size_t variant);

// What identifies the parameters of all members, from the checksums of each.
uint32_t checksum_of_members(const std::vector<uint32_t>& checksums);

// The complete evaluations that are of the variant's members as they are now, by name.
std::map<std::string, Measured> current_ensembles(const Survey& survey, size_t variant);

}  // namespace helmholtz
