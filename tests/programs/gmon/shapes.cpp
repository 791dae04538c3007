// Templates, overloads and a virtual call, each with a known count.
namespace geo
{
volatile long sink;

template <typename T> struct Acc {
    void add(T value)
    {
        for (int i = 0; i < 600000; i++)
            sink = sink + static_cast<long>(value);
    }
};

struct Shape {
    virtual int area() const = 0;
};

struct Square : Shape {
    int area() const override
    {
        return 4;
    }
};

void draw(int)
{
}

void draw(double)
{
}
} // namespace geo

int main()
{
    geo::Acc<int> whole;
    geo::Acc<double> fractions;
    const geo::Square square;
    const geo::Shape &shape = square;
    for (int i = 0; i < 300; i++)
        whole.add(shape.area());
    for (int i = 0; i < 20; i++) {
        fractions.add(1.5);
        geo::draw(i);
    }
    geo::draw(0.5);
}
