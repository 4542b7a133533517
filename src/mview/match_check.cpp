#include "mview/match_check.h"

namespace restock {

void MatchCheck::refer_to(std::string_view key)
{
    if (is_hopeless_)
        return;
    const ImageSet::Key hashed = keys_.prefetch(key);
    if (keys_.find(hashed) == ImageSet::absent && keys_.insert(hashed) == ImageSet::absent)
        give_up();
}

void MatchCheck::offer(std::string_view key)
{
    is_found_.resize(keys_.size());
    const uint32 number = keys_.find(keys_.prefetch(key));
    if (number != ImageSet::absent && !std::exchange(is_found_[number], true))
        found_++;
}

} // namespace restock
