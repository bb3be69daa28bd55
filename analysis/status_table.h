#pragma once

#include "formats/table.h"
#include "store/survey.h"

namespace helmholtz {

// One row for each run.
Table status_table(const Survey& survey, Format format);

}  // namespace helmholtz
