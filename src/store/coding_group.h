// The group /data/coding of a run file. docs/files.md describes it.
#pragma once

#include "data/coding.h"
#include "formats/hdf5.h"

namespace helmholtz {

void write_coding(const hdf5::Node& group, const Coding& coding,
                  const std::vector<double>& unit_means, const hdf5::Node& columns);
std::shared_ptr<const Coding> read_coding(const hdf5::Node& group);

}  // namespace helmholtz
