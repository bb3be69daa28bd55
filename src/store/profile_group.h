// The group /data of a run file, which holds the run's Profile.
#pragma once

#include "data/profile.h"
#include "formats/hdf5.h"

namespace helmholtz {

// All but the whitening, which is written with the model's arrays.
void write_profile(const hdf5::Node& root, const Profile& profile);

// What a file of format 1 lacks is made up from the run's `settings`, or left empty.
Profile read_profile(const hdf5::Node& root, const DataSettings& settings, size_t width);

}  // namespace helmholtz
