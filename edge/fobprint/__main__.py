from fobprint.cli.main import main

raise SystemExit(main())
