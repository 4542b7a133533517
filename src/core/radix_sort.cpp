#include "core/radix_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

namespace restock::core {
namespace {

template <size_t Words>
using Entry = std::array<uint32_t, Words>;

// A wider digit scatters to more cache lines and pages than the processor can keep open.
constexpr unsigned max_digit_bits = 11;
constexpr size_t comparison_sort_limit = 48;

template <size_t Words, unsigned Passes>
Entry<Words> *sort_by_digits(Entry<Words> *from, Entry<Words> *to, size_t count, size_t word,
                             uint32_t low, unsigned bits)
{
    const unsigned digit_bits = (bits + Passes - 1) / Passes;
    const uint32_t digits = 1U << digit_bits;
    const uint32_t mask = digits - 1;
    std::array<uint32_t, Passes << max_digit_bits> offsets;
    std::fill_n(offsets.begin(), Passes * digits, 0);

    for (size_t i = 0; i < count; i++) {
        const uint32_t key = from[i][word] - low;
        for (unsigned pass = 0; pass < Passes; pass++)
            offsets[pass * digits + ((key >> (pass * digit_bits)) & mask)]++;
    }
    for (unsigned pass = 0; pass < Passes; pass++) {
        uint32_t *next = &offsets[pass * digits];
        uint32_t total = 0;
        for (uint32_t digit = 0; digit < digits; digit++)
            total += std::exchange(next[digit], total);

        const unsigned shift = pass * digit_bits;
        for (size_t i = 0; i < count; i++)
            to[next[((from[i][word] - low) >> shift) & mask]++] = from[i];
        std::swap(from, to);
    }
    return from;
}

// Stable. Only the bits in which the values differ cost a pass.
template <size_t Words>
Entry<Words> *sort_by_word(Entry<Words> *entries, Entry<Words> *scratch, size_t count, size_t word)
{
    uint32_t low = entries[0][word];
    uint32_t high = low;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        const uint32_t key = entries[i][word];
        sorted &= key >= high;
        low = std::min(low, key);
        high = std::max(high, key);
    }
    if (sorted)
        return entries;

    const auto bits = static_cast<unsigned>(std::bit_width(high - low));
    // Few entries do not repay a large table of counts.
    const unsigned digit_bits = std::min<unsigned>(max_digit_bits, std::bit_width(count) + 1);
    switch ((bits + digit_bits - 1) / digit_bits) {
    case 1:
        return sort_by_digits<Words, 1>(entries, scratch, count, word, low, bits);
    case 2:
        return sort_by_digits<Words, 2>(entries, scratch, count, word, low, bits);
    case 3:
        return sort_by_digits<Words, 3>(entries, scratch, count, word, low, bits);
    default:
        return sort_by_digits<Words, 4>(entries, scratch, count, word, low, bits);
    }
}

template <size_t Words>
Entry<Words> *sort_from_word(Entry<Words> *entries, Entry<Words> *scratch, size_t count,
                             size_t word, size_t key_words)
{
    if (count <= comparison_sort_limit) {
        std::sort(entries, entries + count);
        return entries;
    }
    Entry<Words> *sorted = sort_by_word(entries, scratch, count, word);
    if (word + 1 == key_words)
        return sorted;

    Entry<Words> *spare = sorted == entries ? scratch : entries;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end][word] == sorted[start][word])
            end++;
        if (end - start == 1)
            continue;
        const Entry<Words> *group =
            sort_from_word(sorted + start, spare, end - start, word + 1, key_words);
        if (end - start == count)
            return group == spare ? spare : sorted;
        if (group == spare)
            std::copy_n(spare, end - start, sorted + start);
    }
    return sorted;
}

template <size_t Words>
size_t merge(std::span<RunCursor *> runs, std::span<uint32_t> output)
{
    const auto head = [](const RunCursor *run) -> const Entry<Words> & {
        return *reinterpret_cast<const Entry<Words> *>(run->next);
    };
    const auto later = [&](const RunCursor *a, const RunCursor *b) { return head(b) < head(a); };
    std::make_heap(runs.begin(), runs.end(), later);

    uint32_t *out = output.data();
    const uint32_t *out_end = out + output.size() / Words * Words;
    for (;;) {
        std::pop_heap(runs.begin(), runs.end(), later);
        RunCursor *least = runs.back();
        const RunCursor *rival = runs.front();
        // Equal keys are adjacent in a run, so one run often wins many times in a row.
        do {
            std::memcpy(out, least->next, sizeof(Entry<Words>));
            out += Words;
            least->next += Words;
            if (least->next == least->end || out == out_end)
                return static_cast<size_t>(out - output.data());
        } while (rival == least || head(least) < head(rival));
        std::push_heap(runs.begin(), runs.end(), later);
    }
}

template <size_t Words = 2, typename Body>
auto with_words(size_t words, Body body)
{
    if constexpr (Words < max_entry_words) {
        if (words > Words)
            return with_words<Words + 1>(words, body);
    }
    return body(std::integral_constant<size_t, Words>());
}

} // namespace

uint32_t *sort_entries(EntryShape shape, uint32_t *entries, uint32_t *scratch, size_t count)
{
    return with_words(shape.words, [&](auto words) {
        using E = Entry<decltype(words)::value>;
        return reinterpret_cast<uint32_t *>(sort_from_word(reinterpret_cast<E *>(entries),
                                                           reinterpret_cast<E *>(scratch), count, 0,
                                                           shape.key_words));
    });
}

size_t merge_entries(size_t words, std::span<RunCursor *> runs, std::span<uint32_t> output)
{
    return with_words(words, [&](auto size) { return merge<decltype(size)::value>(runs, output); });
}

} // namespace restock::core
