// Tells the hypotheses that have ended, on which neither half of a search step spends anything.
#pragma once

#include "api.h"

namespace opinsum {
namespace {

// Of tokens [B,W,T], for row b * W + w.
inline Index last_token(Ids tokens, Index row) { return tokens.at(0, row)[tokens.size[2] - 1]; }

struct Endings {
  Index pad, end;

  bool has_ended(Ids tokens, Index row) const {
    return last_token(tokens, row) == pad || last_token(tokens, row) == end;
  }

  std::vector<Index> live_rows(Ids tokens) const {
    std::vector<Index> live;
    for (Index row = 0; row < tokens.size[0] * tokens.size[1]; ++row)
      if (!has_ended(tokens, row)) live.push_back(row);
    return live;
  }
};

}  // namespace
}  // namespace opinsum
