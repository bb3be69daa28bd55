// Adding variants, seeds and steps to the study that a folder holds.
#pragma once

#include "store/study_file.h"

namespace helmholtz {

// A name that any file system and shell can take. A checksum keeps labels apart that lose
// something.
std::string folder_name(const Assignments& swept);

void check_study_size(size_t variants, size_t seeds);

// The study in `folder` with `wanted` added, whose variants learn their folders and whether they
// are retired. Others stay as they are. It refuses any change but more variants, seeds or steps,
// and writes nothing.
Study merge_study(const fs::path& folder, const Experiment& experiment, Study& wanted);

}  // namespace helmholtz
