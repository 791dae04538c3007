// Does what its arguments say, in order.
using System;
using System.Diagnostics;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Threading;

class Acts
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadSocket(TcpClient client)
    {
        client.GetStream().ReadByte();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadPipe(Process child)
    {
        child.StandardOutput.ReadLine();
    }

    static Process Shell(string line, bool isPiped)
    {
        return Process.Start(new ProcessStartInfo("sh", "-c \"" + line + "\"") {
            RedirectStandardOutput = isPiped, UseShellExecute = false });
    }

    // Each read blocks for half a second.
    static void Read()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        var client = new TcpClient();
        client.Connect((IPEndPoint)listener.LocalEndpoint);
        var server = listener.AcceptTcpClient();
        new Thread(() => { Thread.Sleep(500); server.GetStream().WriteByte(1); }).Start();
        ReadSocket(client);
        ReadPipe(Shell("sleep 0.5; echo", true));
    }

    // Lists in a file those of its sockets that listen on TCP.
    static void ListListeners()
    {
        var shell = Shell("readlink /proc/$PPID/fd/*", true);
        string own = shell.StandardOutput.ReadToEnd(), found = "";
        foreach (string table in new[] { "/proc/net/tcp", "/proc/net/tcp6" })
            foreach (string line in File.Exists(table) ? File.ReadAllLines(table) : new string[0]) {
                var fields = line.Split(new[] { ' ' }, StringSplitOptions.RemoveEmptyEntries);
                if (fields[3] == "0A" && own.Contains("socket:[" + fields[9] + "]"))
                    found += fields[1].Split(':')[0] + "\n";
            }
        File.WriteAllText("listeners", found);
    }

    static void Main(string[] acts)
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        File.WriteAllText("pid", Process.GetCurrentProcess().Id.ToString());
        foreach (string act in acts) {
            if (act == "read")
                Read();
            else if (act == "listen")
                listener.Start();
            else if (act == "list")
                ListListeners();
            else if (act == "await")
                for (int i = 0; i < 3000 && !File.Exists("go"); i++)
                    Thread.Sleep(10);
            else
                Shell(act, false).WaitForExit();
        }
        GC.KeepAlive(listener);
    }
}
