// Between real data in its own units and the space that a model of it works in: rounding noise, a
// warp of each column, and whitening.
#pragma once

#include "data/profile.h"

namespace helmholtz {

// Fits all three to the `training` rows and settles their settings. A whitening that the profile
// already has is kept if it fits. Returns all the rows with their noise and warp, or none if there
// is neither.
Matrix fit_real_profile(const ChosenRows& training, DataSettings& settings, Profile& profile);

// With their cost offsets and baseline costs. Without `noise`, a rounded value stands for itself.
// It refuses a row that is too far out to be measured.
Examples to_model_space(const ChosenRows& rows, const Profile& profile, const Stream* noise);

Matrix to_data_units(ConstView rows, const Profile& profile);

// What takes the mean log-likelihood of these rows to the data's own units. NaN if directions were
// dropped.
double log_jacobian_to_data_units(ConstView rows, const Profile& profile);

}  // namespace helmholtz
