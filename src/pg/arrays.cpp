#include "pg/arrays.h"

namespace restock {

Vector<const char *> text_elements(Datum array)
{
    Datum *elements = nullptr;
    bool *nulls = nullptr;
    int count = 0;
    deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
                      &nulls, &count);
    Vector<const char *> texts;
    for (int i = 0; i < count; i++)
        if (!nulls[i])
            texts.push_back(TextDatumGetCString(elements[i]));
    return texts;
}

Datum text_array(std::span<const char *const> elements)
{
    Vector<Datum> texts;
    for (const char *element : elements)
        texts.push_back(CStringGetTextDatum(element));
    return PointerGetDatum(construct_array(texts.data(), static_cast<int>(texts.size()), TEXTOID,
                                           -1, false, TYPALIGN_INT));
}

} // namespace restock
