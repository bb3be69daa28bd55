#pragma once

#include "data/examples.h"
#include "math/random.h"

namespace helmholtz {

// Averages areas of pixels so that the longer side has at most `max_side`.
Matrix scale_down(ConstView image, size_t max_side);

// Cuts square patches from photographs that it sees one at a time, equally many from each. One tile
// in five, of four patches a side, is set aside for the held-out patches.
class PatchCutter {
 public:
  struct Plan {
    size_t size;
    size_t photographs;
    size_t patches;
    size_t held_out;  // with 0, no tile is set aside
    bool centred;     // adds noise of one grey level, and takes off each patch's mean
  };

  PatchCutter(const Plan& plan, const Stream& stream);
  void cut(ConstView photograph);

  Examples patches;
  Examples held_out;

 private:
  bool sets_next_tile_aside();
  void take(ConstView photograph, size_t top, size_t left, Examples& into);

  Plan plan_;
  Stream stream_;
  size_t photographs_seen_ = 0;
  size_t tiles_seen_ = 0;
  size_t chosen_in_five_ = 0;
};

}  // namespace helmholtz
